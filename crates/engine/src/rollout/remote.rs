//! The rollout loop for copies that run in Python. All of them move together, with one message to each process.

use std::rc::Rc;

use episcope_core::episode::{EpisodeTable, Trace};
use episcope_core::examination::{MOST_FRAME_BYTES, Recording};
use episcope_core::policy::PolicyOptions;
use episcope_core::problem::Problem;
use episcope_core::protocol::Progress;
use episcope_core::request::Job;
use episcope_envs::bridged::messages::{self, Episode, Moments, Move, Request, Taping};
use episcope_envs::bridged::{Mirror, RECORD};
use episcope_policy::{PolicyError, Result, refusal};

use super::Simulator;
use super::play::Play;
use crate::Agent;

/// Numbered connections to the bridge, each served by a process of its own.
pub trait Link {
    /// Sends at once, so that several processes work before the first reply is awaited.
    fn exchange(
        &self,
        connection: usize,
        request: &[u8],
    ) -> impl Future<Output = std::result::Result<Vec<u8>, Problem>>;
}

pub struct Remote {
    simulator: Simulator,
    mirror: Mirror,
    /// The copies behind each connection.
    share: usize,
    /// Names the policy among the bridge's tapes, if its episodes are recorded.
    recorder: Option<String>,
}

/// A run that broke off.
pub struct Interrupted {
    /// The episodes before the first unfinished one. To keep later ones too would favour short episodes.
    pub table: EpisodeTable,
    pub why: String,
}

impl Remote {
    /// `options` are those of the agent.
    pub fn new(agent: Rc<Agent>, options: &PolicyOptions) -> Result<Self> {
        let (env, lanes) = (agent.env.clone(), agent.setup.lanes);
        let served = env.family.remote().ok_or_else(|| refusal!("{} does not run in Python", env.id))?;
        let (mirror, hash) = (Mirror::new(&env, lanes), agent.hash().to_owned());
        Ok(Self {
            simulator: Simulator::new(agent, lanes)?.in_environment(Box::new(mirror.clone())),
            mirror,
            share: served.copies_per_process.max(1),
            recorder: is_recorded(options)
                .then(|| format!("{hash} {:?}", PolicyOptions { env: None, ..options.clone() })),
        })
    }

    pub async fn run(
        &mut self,
        link: &impl Link,
        job: &Job,
        on_progress: &mut dyn FnMut(Progress),
    ) -> std::result::Result<EpisodeTable, Box<Interrupted>> {
        let mut play = self.simulator.new_play(job, false);
        let Err(why) = self.play(link, &mut play, Taping::Record, on_progress).await else {
            return Ok(play.table);
        };
        play.table.keep_first_finished();
        Err(Box::new(Interrupted { table: play.table, why: why.to_string() }))
    }

    /// Every step of the job's first episode, from its tape if it was recorded.
    pub async fn replay(&mut self, link: &impl Link, job: &Job) -> Result<Trace> {
        let mut play = self.simulator.new_play(&job.part(0, 1), true);
        self.play(link, &mut play, Taping::PlayBack, &mut drop).await?;
        Ok(play.into_trace())
    }

    async fn play(
        &mut self,
        link: &impl Link,
        play: &mut Play,
        taping: Taping,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let (agent, copies) = (self.simulator.agent.clone(), play.ended.len().min(play.waiting.len()));
        let (Job { horizon, stochastic, .. }, mut moves) = (play.job, vec![Move::Idle; copies]);
        let run = self.recorder.as_ref().map(|policy| format!("{policy} {horizon} {stochastic}"));
        let opening = |copies: &[Move]| match &run {
            Some(run) => agent.env.opening(copies.len(), taping, run),
            None => agent.env.opening(copies.len(), Taping::Live, ""),
        };
        let openings: Vec<_> = moves.chunks(self.share).map(opening).collect();
        for reply in exchange_all(link, &openings).await? {
            messages::decode::<()>(&reply).map_err(PolicyError::from)?;
        }
        play.ended.truncate(copies);

        let mut seeds = vec![0; copies];
        while !play.is_over() {
            self.simulator.choose_actions(play)?;
            for (one, &active) in moves.iter_mut().zip(&self.simulator.active) {
                *one = if active { Move::Step } else { Move::Idle };
            }
            // A free lane is reset while the others step, which saves a round trip.
            let is_last_held = play.held + 1 >= agent.setup.preprocessing.skip;
            let freed = if is_last_held { play.ended.len() } else { 0 };
            for (&lane, episode) in play.ended[..freed].iter().zip(play.waiting.clone()) {
                (moves[lane], seeds[lane]) = (Move::Reset, play.job.first_seed + episode as u64);
            }
            self.make_moves(link, &moves, &seeds).await?;
            self.simulator.advance(play);
            self.simulator.refill(freed, play);
            on_progress(play.progress);
        }
        Ok(())
    }

    async fn make_moves(&self, link: &impl Link, moves: &[Move], seeds: &[u64]) -> Result<()> {
        let (share, len) = (self.share, self.simulator.bounds.len());
        let request = |(group, moves): (usize, &[Move])| {
            let resets = moves.iter().zip(&seeds[group * share..]).filter(|(one, _)| **one == Move::Reset);
            let seeds: Vec<u64> = resets.map(|(_, &seed)| seed).collect();
            let actions = &self.simulator.actions[group * share * len..][..moves.len() * len];
            let is_idle = moves.iter().all(|&one| one == Move::Idle);
            if is_idle { Vec::new() } else { Request::Move(moves, &seeds, actions).encode() }
        };
        let requests: Vec<_> = moves.chunks(share).enumerate().map(request).collect();
        let replies = exchange_all(link, &requests).await?;
        for (group, (moves, reply)) in moves.chunks(share).zip(replies).enumerate() {
            if !requests[group].is_empty() {
                self.mirror.receive(group * share, moves, &reply).map_err(PolicyError::from)?;
            }
        }
        Ok(())
    }
}

/// Request `i` goes through connection `i`. An empty one is not sent, and has an empty reply.
async fn exchange_all(link: &impl Link, requests: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    let sent = requests.iter().enumerate();
    let sent = sent.map(|(index, request)| (!request.is_empty()).then(|| link.exchange(index, request)));
    let mut replies = Vec::new();
    for reply in sent.collect::<Vec<_>>() {
        replies.push(if let Some(reply) = reply { reply.await } else { Ok(Vec::new()) });
    }
    replies.into_iter().collect::<std::result::Result<_, _>>().map_err(PolicyError::from)
}

pub(crate) fn is_recorded(options: &PolicyOptions) -> bool {
    options.answers.get(RECORD).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

/// Gives the recording of an episode in Python its observations. Any other is left as it is.
pub async fn fetch_observations(link: &impl Link, recording: &mut Recording) -> Result<()> {
    let env = episcope_envs::find(&recording.env).ok().filter(|env| env.is_remote());
    let Some((env, seed)) = env.zip(recording.seed) else { return Ok(()) };
    let (episode, len) = (Episode::of(&env, seed, &recording.trace), env.observation_space.flat_len());
    let request = Request::Observe(&episode, 0, MOST_FRAME_BYTES / size_of::<f32>() / len).encode();
    let read = |reply: Vec<u8>| messages::decode::<Moments>(&reply)?.observations(len);
    recording.observations = link.exchange(0, &request).await.and_then(read).map_err(PolicyError::from)?;
    Ok(())
}
