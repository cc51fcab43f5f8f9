//! Blackjack against a dealer who sticks from 17, with an endless deck (Sutton and Barto, example 5.1).
//!
//! - Observation: the player's sum, the dealer's open card (1 is an ace), and whether an ace counts as 11.
//! - Reward: 1 for a win, −1 for a loss and 0 for a draw.
//! - End: the player sticks or goes bust.

use episcope_core::episode::Success;
use episcope_core::space::Space;

use super::{Game, Outcome};
use crate::fit::Argument::Sets;
use crate::rng::NumpyRng;
use crate::{EnvSpec, Quantity};

/// For each of 32 sums and 11 open cards: a hard hand, a soft one, and an ace with a ten.
pub(super) const STATES: usize = 32 * 11 * 3;
const DECK: [usize; 13] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10];
const CARD_CHANCE: f64 = 1.0 / 13.0;
const DEALER_STICKS: usize = 17;
const WON: u8 = 0;
const DREW: u8 = 1;
const LOST: u8 = 2;
const BUST: u8 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Blackjack {
    /// A win with a natural pays 1.5, unless `follows_book`.
    pays_naturals: bool,
    /// A natural beats any other 21.
    follows_book: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Hand {
    pub sum: usize,
    /// An ace counts as 11.
    pub is_soft: bool,
    /// It is just an ace and a ten.
    pub is_natural: bool,
}

impl Hand {
    fn with(self, card: usize) -> Self {
        let hard = self.sum - 10 * usize::from(self.is_soft) + card;
        let is_soft = (self.is_soft || card == 1) && hard <= 11;
        Self { sum: hard + 10 * usize::from(is_soft), is_soft, is_natural: false }
    }

    fn dealt(first: usize, second: usize) -> Self {
        let hand = Self::default().with(first).with(second);
        Self { is_natural: hand.sum == 21, ..hand }
    }

    /// With the dealer's open card.
    pub fn of(state: usize) -> (Self, usize) {
        (Self { sum: state / 33, is_soft: state % 3 >= 1, is_natural: state % 3 == 2 }, state / 3 % 11)
    }

    fn state(self, open: usize) -> usize {
        (self.sum * 11 + open) * 3 + usize::from(self.is_soft) + usize::from(self.is_natural)
    }
}

pub(super) fn spec() -> EnvSpec {
    with(Blackjack::default()).with_settings(|_, form| {
        let follows_book = form.flag("sab", "Sutton and Barto's rules", true);
        let pays_naturals = form.flag("natural", "Without those, a natural pays 1.5", false);
        Ok(with(Blackjack { pays_naturals, follows_book }))
    })
}

fn with(rules: Blackjack) -> EnvSpec {
    EnvSpec {
        observation_space: Space::MultiDiscrete(vec![32, 11, 2]),
        // No hand lasts as long.
        horizon: 30,
        step_seconds: 1.0,
        state: ["sum", "dealer's card", "usable ace"].map(|name| Quantity::new(name, "")).into(),
        arguments: &[Sets("sab", "sab"), Sets("natural", "natural")],
        terminations: &["won", "drew", "lost", "went bust"],
        success: Some(Success::Solved),
        ..super::spec("Blackjack-v1", Game::Blackjack(rules), 0, &["stick", "hit"])
    }
}

fn card(rng: &mut NumpyRng) -> usize {
    DECK[rng.integer(0, 13) as usize]
}

/// The first state and the dealer's hand.
pub(super) fn deal(rng: &mut NumpyRng) -> (usize, Hand) {
    let [open, hidden, first, second] = std::array::from_fn(|_| card(rng));
    // Gymnasium draws a suit and a face for its picture.
    rng.integer(0, 4);
    if open == 10 {
        rng.integer(0, 3);
    }
    (Hand::dealt(first, second).state(open), Hand::dealt(open, hidden))
}

pub(super) fn starts() -> Vec<f64> {
    let mut chances = vec![0.0; STATES];
    for deal in 0..13 * 13 * 13 {
        let [open, first, second] = [deal / 169, deal / 13 % 13, deal % 13].map(|index| DECK[index]);
        chances[Hand::dealt(first, second).state(open)] += CARD_CHANCE.powi(3);
    }
    chances
}

fn hit(state: usize, card: usize) -> Outcome {
    let (hand, open) = Hand::of(state);
    let (hand, chance) = (hand.with(card), CARD_CHANCE);
    let (reward, cause) = if hand.sum > 21 { (-1.0, Some(BUST)) } else { (0.0, None) };
    Outcome { chance, next: hand.state(open), reward, cause }
}

impl Blackjack {
    fn showdown(self, state: usize, dealer: Hand, chance: f64) -> Outcome {
        let (hand, _) = Hand::of(state);
        let wins_by_book = self.follows_book && hand.is_natural && !dealer.is_natural;
        let (reward, cause) = if wins_by_book || dealer.sum > 21 || hand.sum > dealer.sum {
            (if hand.is_natural && self.pays_naturals && !self.follows_book { 1.5 } else { 1.0 }, WON)
        } else if hand.sum == dealer.sum {
            (0.0, DREW)
        } else {
            (-1.0, LOST)
        };
        Outcome { chance, next: state, reward, cause: Some(cause) }
    }

    /// The shader's rules, and their data.
    pub fn wgsl(self) -> (String, Vec<f64>) {
        let numbers = [
            ("WON", WON),
            ("DREW", DREW),
            ("LOST", LOST),
            ("BUST", BUST),
            ("DEALER_STICKS", DEALER_STICKS as u8),
        ];
        let constants = numbers.map(|(name, value)| format!("const {name} = {value}u;\n")).concat();
        (
            constants + include_str!("blackjack.wgsl"),
            vec![self.pays_naturals.into(), self.follows_book.into()],
        )
    }

    pub fn play(self, state: usize, mut dealer: Hand, action: usize, rng: &mut NumpyRng) -> Outcome {
        if action > 0 {
            return hit(state, card(rng));
        }
        while dealer.sum < DEALER_STICKS {
            dealer = dealer.with(card(rng));
        }
        self.showdown(state, dealer, 1.0)
    }

    pub fn outcomes(self, state: usize, action: usize, outcomes: &mut Vec<Outcome>) {
        if action > 0 {
            return outcomes.extend(DECK.map(|card| hit(state, card)));
        }
        // The chance of each of the dealer's hands, in the order of their hard sums, which only grow.
        let place = |hand: Hand| {
            3 * (hand.sum - 10 * usize::from(hand.is_soft))
                + usize::from(hand.is_soft)
                + usize::from(hand.is_natural)
        };
        let mut hands = [(Hand::default(), 0.0); 3 * 27];
        let add = |hands: &mut [(Hand, f64)], hand: Hand, chance: f64| {
            hands[place(hand)] = (hand, hands[place(hand)].1 + chance * CARD_CHANCE);
        };
        DECK.iter().for_each(|&hidden| add(&mut hands, Hand::dealt(Hand::of(state).1, hidden), 1.0));
        for index in 0..hands.len() {
            match hands[index] {
                (_, 0.0) => {}
                (hand, chance) if hand.sum < DEALER_STICKS => {
                    DECK.iter().for_each(|&card| add(&mut hands, hand.with(card), chance))
                }
                (hand, chance) => outcomes.push(self.showdown(state, hand, chance)),
            }
        }
    }
}
