//! A native declaration as scripts see it, whatever its language.
//!
//! A language's reader describes each type as a [`NativeType`](types::NativeType), each function as a
//! [`Candidate`](overloads::Candidate) with the [`Plan`](plan::Plan) of its call, and each set of members as a
//! [`Kind`](kind::Kind). The rest is here: conversion, overloads, ownership, callbacks, and the adapters
//! that the compiler inlines.

mod adapted_call;
mod adapter;
mod answering;
mod background;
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
mod messages;
mod object;
pub(crate) mod on_demand;
mod overloads;
mod plan;
mod pointer;
pub(crate) mod prelude;
mod requests;
mod routine;
mod scalar;
mod scope;
mod staging;
pub(crate) mod stand_ins;
mod survey;
pub(crate) mod temporaries;
mod text_argument;
mod types;
mod typescript;
pub(crate) mod values;

pub(crate) use lifetimes::end_context;
