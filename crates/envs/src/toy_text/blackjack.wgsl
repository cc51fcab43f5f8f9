// `Blackjack::play`. The data say whether naturals pay more, and whether the book is followed.

const DEALER_SUM = RNG_WORDS + 1u;
const DEALER_IS_SOFT = RNG_WORDS + 2u;
const DEALER_IS_NATURAL = RNG_WORDS + 3u;

fn env_observe() {
    for (var i = 0u; i < 3u; i++) { observation[i] = state[i]; }
}

// A hand is its sum, and 1 if it is soft.
fn with_new_card(hand: vec2u) -> vec2u {
    let card = min(integer_below(13u) + 1u, 10u);
    let hard = hand.x - 10u * hand.y + card;
    let soft = u32((hand.y == 1u || card == 1u) && hard <= 11u);
    return vec2u(hard + 10u * soft, soft);
}

fn end_hand(reward: f32, cause: u32) {
    rewards[0] = reward;
    episode.cause = cause;
    terminated = true;
}

fn env_step() {
    let hand = vec2u(u32(state[0]), u32(state[2]));
    if (action[0] > 0.5) {
        let next = with_new_card(hand);
        state[0] = f32(next.x);
        state[2] = f32(next.y);
        rewards[0] = 0.0;
        if (next.x > 21u) { end_hand(-1.0, BUST); }
        return;
    }
    var dealer = vec2u(word(DEALER_SUM), word(DEALER_IS_SOFT));
    while (dealer.x < DEALER_STICKS) { dealer = with_new_card(dealer); }
    let is_natural = episode.length == 0u && hand.x == 21u;
    let follows_book = datum(1u) == 1.0;
    if ((follows_book && is_natural && word(DEALER_IS_NATURAL) == 0u) || dealer.x > 21u || hand.x > dealer.x) {
        end_hand(select(1.0, 1.5, is_natural && datum(0u) == 1.0 && !follows_book), WON);
    } else if (hand.x == dealer.x) {
        end_hand(0.0, DREW);
    } else {
        end_hand(-1.0, LOST);
    }
}
