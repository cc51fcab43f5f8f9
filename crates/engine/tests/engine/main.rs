//! Whole policies, from their files to returns, on the kernels, tract and the GPU.

mod archives;
mod arithmetic;
mod bad_input;
mod box2d;
mod controllers;
mod determinism;
mod examination;
mod feedback;
mod goals;
mod gpu;
mod graphs;
mod inference;
mod mazes;
mod multitask;
mod onnx_inputs;
mod packing;
mod parity;
mod pixels;
mod properties;
mod robots;
mod sampling;
mod state_dicts;
mod studies;
mod support;
mod toy_text;
mod training;
