//! A native declaration as scripts see it, whatever its language.
//!
//! A language's reader describes each type as a [`NativeType`](types::NativeType), each function as a
//! [`Candidate`](overloads::Candidate) with the [`Plan`](plan::Plan) of its call, and each set of members as a
//! [`Kind`](kind::Kind). The rest is here: conversion, overloads, ownership, callbacks, and the adapters
//! that the compiler inlines.

mod adapter;
mod answering;
mod boxing;
mod callback;
mod convert;
mod fields;
pub(crate) mod function_pointers;
pub(crate) mod handles;
mod kind;
mod lifetimes;
mod links;
mod list;
pub(crate) mod loans;
mod object;
mod overloads;
mod plan;
mod pointer;
pub(crate) mod prelude;
mod routine;
mod scalar;
mod scope;
pub(crate) mod stand_ins;
pub(crate) mod temporaries;
mod types;
pub(crate) mod values;

pub(crate) use lifetimes::end_context;
