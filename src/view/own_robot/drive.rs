//! Driving a robot in real time, by keys or sticks, and pushing it.

use episcope_core::robot::{Moved, Steer};
use episcope_core::text::fixed;
use episcope_envs::robot::{Outline, bare, is_robot};
use episcope_workspace::Result;
use gloo::events::{EventListener, EventListenerOptions, EventListenerPhase};
use leptos::ev::KeyboardEvent;
use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::stick::stick;
use crate::files::field;
use crate::view::canvas::{Appearance, source_variable};
use crate::view::controls::{Select, minus};
use crate::view::{robot, workspace};

/// For each part of the command, the keys that raise it and those that lower it, by their place on the keyboard.
const KEYS: [[&[&str]; 2]; 3] = [
    [&["KeyW", "ArrowUp"], &["KeyS", "ArrowDown"]],
    [&["KeyQ"], &["KeyE"]],
    [&["KeyA", "ArrowLeft"], &["KeyD", "ArrowRight"]],
];
const PARTS: [(&str, &str); 3] = [("Forward", "m/s"), ("Sideways", "m/s"), ("Turning", "rad/s")];
/// The command takes this long from rest to its limit, as it would under a thumb.
const RAMP_SECONDS: f64 = 0.4;
/// Time lost beyond this, as in a hidden tab, is not made up for.
const LONGEST_LAG_SECONDS: f64 = 0.5;
/// The speeds that are shown are averaged over about this time, since they swing with each stride.
const AVERAGING_SECONDS: f64 = 0.5;
/// The push of the button, in m/s.
const SHOVE: f64 = 1.0;

/// The ticked policies that have a robot to drive.
pub fn drivable() -> Vec<Driver> {
    let driver = |policy: &episcope_workspace::PolicyStatus| {
        let is_ready = policy.selected && policy.questions.is_empty();
        let env = policy.environments().next().filter(|env| is_ready && is_robot(env))?.to_owned();
        Some(Driver { id: policy.id, name: policy.name.clone(), colour: policy.colour, env })
    };
    workspace().statuses.read().iter().filter_map(driver).collect()
}

#[derive(Clone, PartialEq)]
pub struct Driver {
    id: u32,
    name: String,
    colour: usize,
    env: String,
}

/// What the user is doing, and what has come of it.
#[derive(Clone, Copy, Default)]
struct Ride {
    keys: RwSignal<Vec<String>>,
    sticks: [RwSignal<[f64; 2]>; 2],
    /// Not yet given, in the world's frame.
    push: RwSignal<[f64; 2]>,
    /// Forward, left and anticlockwise, from −1 to 1.
    throttle: RwSignal<[f64; 3]>,
    command: RwSignal<[f64; 3]>,
    speeds: RwSignal<[f64; 3]>,
    moved: RwSignal<Option<Moved>>,
    /// Each start has a number, and ends once it is no longer the latest.
    start: RwSignal<u32>,
}

impl Ride {
    fn wanted(self) -> [f64; 3] {
        let ([right, up], [turn, _]) = (self.sticks[0].get_untracked(), self.sticks[1].get_untracked());
        let is_down =
            |codes: &[&str]| self.keys.read_untracked().iter().any(|key| codes.contains(&key.as_str()));
        let keyed = KEYS.map(|[raise, lower]| f64::from(i8::from(is_down(raise)) - i8::from(is_down(lower))));
        [keyed[0] + up, keyed[1] - right, keyed[2] - turn].map(|part| part.clamp(-1.0, 1.0))
    }

    /// What `seconds` more of driving ask for, within the task's ranges.
    fn steer(self, seconds: f64, ranges: [[f64; 2]; 3]) -> [f64; 3] {
        let (before, wanted, most) = (self.throttle.get_untracked(), self.wanted(), seconds / RAMP_SECONDS);
        let throttle: [f64; 3] =
            std::array::from_fn(|part| before[part] + (wanted[part] - before[part]).clamp(-most, most));
        self.throttle.set(throttle);
        self.command.set(std::array::from_fn(|part| {
            let [low, high] = ranges[part];
            (throttle[part] * if throttle[part] > 0.0 { high.max(0.0) } else { -low.min(0.0) })
                .max(low)
                .min(high)
        }));
        self.command.get_untracked()
    }

    /// Plays until it falls, or until another start or the end of the dialog.
    async fn play(self, driver: &Driver, start: u32) -> Result<()> {
        let (workspace, is_current) = (workspace(), move || self.start.try_get_untracked() == Some(start));
        let outline = Outline::of(&driver.env).ok_or("this policy has no robot")?;
        let (step_seconds, ranges) = (outline.step_seconds(), outline.command);
        robot::fetch_likeness(bare(&driver.env)).await?;
        let mut moved = workspace
            .drive(driver.id, Steer { from: None, command: [0.0; 3], push: [0.0; 2], steps: 0 })
            .await?;
        let mut reached = next_frame().await;
        while is_current() {
            self.moved.set(Some(moved.clone()));
            let now = next_frame().await;
            if moved.fell || !is_current() {
                break;
            }
            reached = reached.max(now - LONGEST_LAG_SECONDS.max(step_seconds));
            let steps = (((now - reached) / step_seconds) as u32).min(250);
            if steps == 0 {
                continue;
            }
            let seconds = f64::from(steps) * step_seconds;
            reached += seconds;
            let (command, push) = (self.steer(seconds, ranges), std::mem::take(&mut *self.push.write()));
            moved = workspace.drive(driver.id, Steer { from: Some(moved), command, push, steps }).await?;
            let share = (seconds / AVERAGING_SECONDS).min(0.5);
            self.speeds.try_update(|speeds| {
                speeds
                    .iter_mut()
                    .zip(moved.velocity)
                    .for_each(|(mean, speed)| *mean += share * (speed - *mean))
            });
        }
        Ok(())
    }

    fn shove(self) {
        let (sine, cosine) = (js_sys::Math::random() * std::f64::consts::TAU).sin_cos();
        self.push.set([SHOVE * cosine, SHOVE * sine]);
    }

    fn on_key(self, event: &KeyboardEvent, restart: impl Fn()) {
        let (code, is_down) = (event.code(), event.type_() == "keydown");
        self.keys.write().retain(|key| *key != code);
        let is_choosing =
            event.target().is_some_and(|target| target.has_type::<web_sys::HtmlSelectElement>());
        if !is_down || event.ctrl_key() || event.meta_key() || event.alt_key() || is_choosing {
            return;
        }
        match code.as_str() {
            "KeyR" if !event.repeat() => restart(),
            "KeyP" if !event.repeat() => self.shove(),
            key if KEYS.as_flattened().iter().any(|codes| codes.contains(&key)) => {
                self.keys.write().push(code)
            }
            _ => return,
        }
        event.prevent_default();
    }
}

/// Its time, in seconds.
async fn next_frame() -> f64 {
    let (sender, receiver) = futures::channel::oneshot::channel();
    let _frame =
        gloo::render::request_animation_frame(move |milliseconds| sender.send(milliseconds).unwrap_or(()));
    receiver.await.unwrap_or(0.0) / 1000.0
}

pub fn drive() -> AnyView {
    let (workspace, appearance, ride) = (workspace(), expect_context::<Appearance>(), Ride::default());
    let (host, failure, drivers) = (NodeRef::<Div>::new(), RwSignal::new(None), untrack(drivable));
    let watched = workspace.playback.selection.get_untracked().map(|selection| selection.run.source);
    let Some(first) = drivers.iter().find(|driver| Some(driver.id) == watched).or(drivers.first()).cloned()
    else {
        return view! { <p class="empty">"Tick a policy that has a robot."</p> }.into_any();
    };
    let driver = RwSignal::new(first);
    workspace.player.playing.set(false);

    let restart = move || {
        *ride.start.write() += 1;
        ride.push.set([0.0; 2]);
        [ride.throttle, ride.command, ride.speeds].iter().for_each(|signal| signal.set([0.0; 3]));
        failure.set(None);
        let (driver, start) = (driver.get_untracked(), ride.start.get_untracked());
        leptos::task::spawn_local(
            async move { drop(failure.try_set(ride.play(&driver, start).await.err())) },
        );
    };
    restart();
    Effect::new(move || {
        if let (Some(host), Some(moved)) = (host.get(), &*ride.moved.read()) {
            let Driver { env, colour, .. } = &*driver.read_untracked();
            let colour = appearance.colour(&source_variable(*colour));
            robot::show(&host, bare(env), &moved.positions, &ride.command.get(), &colour);
        }
    });
    host.on_load(|host| drop(host.focus()));

    // The dialog keeps its keys from the page, so they are caught on their way in.
    let (window, early) =
        (gloo::utils::window(), EventListenerOptions { phase: EventListenerPhase::Capture, passive: false });
    let on_key = |name| {
        EventListener::new_with_options(&window, name, early, move |event| {
            ride.on_key(event.unchecked_ref(), restart)
        })
    };
    let on_push = move |event: &web_sys::Event| {
        let push = field(event, "detail");
        ride.push.set(["0", "1"].map(|axis| field(&push, axis).as_f64().unwrap_or(0.0)));
    };
    StoredValue::new_local([
        on_key("keydown"),
        on_key("keyup"),
        EventListener::new(&window, "blur", move |_| ride.keys.set(Vec::new())),
        EventListener::new(&window, "push", on_push),
    ]);

    let options: Vec<_> = drivers.iter().map(|driver| (driver.id.to_string(), driver.name.clone())).collect();
    let is_alone = options.len() == 1;
    let choose = move |id: String| {
        ride.moved.set(None);
        drivers
            .iter()
            .filter(|other| other.id.to_string() == id)
            .for_each(|chosen| driver.set(chosen.clone()));
        restart();
        host.get_untracked().and_then(|host| host.focus().ok());
    };
    let seconds = move || ride.moved.read().as_ref().map_or(0.0, |moved| moved.seconds);
    let has_fallen = Memo::new(move |_| ride.moved.read().as_ref().is_some_and(|moved| moved.fell));
    let gauge = move |(part, (label, unit)): (usize, (&'static str, &'static str))| {
        let figure = move |values: RwSignal<[f64; 3]>| move || minus(fixed(values.get()[part], 2));
        view! { <tr><th scope="row">{label} " " <small>{unit}</small></th> <td>{figure(ride.command)}</td> <td>{figure(ride.speeds)}</td></tr> }
    };
    view! {
        <div class="ride">
            <div class="scene robot driven" tabindex="-1" autofocus node_ref=host></div>
            <div class="fallen" role="status">
                {move || has_fallen.get().then(|| view! {
                    <p><b>"It fell after " {untrack(|| fixed(seconds(), 1))} " s."</b> <button class="primary" on:click=move |_| restart()>"Stand it up"</button></p>
                })}
            </div>
        </div>
        {move || failure.get().map(|problem| view! { <p class="message error" role="alert">{problem.sentence()}</p> })}
        <div class="cockpit">
            {stick("Move", false, ride.sticks[0], Signal::derive(move || [-ride.throttle.get()[1], ride.throttle.get()[0]]))}
            <table class="gauges" aria-label="Speeds">
                <thead><tr><td role="timer">{move || fixed(seconds(), 1)} " s"</td> <th scope="col">"Command"</th> <th scope="col">"Actual"</th></tr></thead>
                <tbody>{PARTS.into_iter().enumerate().map(gauge).collect_view()}</tbody>
            </table>
            {stick("Turn", true, ride.sticks[1], Signal::derive(move || [-ride.throttle.get()[2], 0.0]))}
        </div>
        <div class="actions">
            <span class="muted">
                <span class="keys"><kbd>"W"</kbd> <kbd>"S"</kbd> " forward and back, " <kbd>"A"</kbd> <kbd>"D"</kbd> " turn, " <kbd>"Q"</kbd> <kbd>"E"</kbd> " sideways. "</span>
                "Drag from the robot to push it."
            </span>
            <div hidden=is_alone><Select label="Policy" options value=Signal::derive(move || driver.read().id.to_string()) on_change=choose /></div>
            <button title="Pushes it at 1 m/s, from a random side (P)" on:click=move |_| ride.shove()>"Push"</button>
            <button title="Starts again (R)" on:click=move |_| restart()>"Restart"</button>
        </div>
    }
    .into_any()
}
