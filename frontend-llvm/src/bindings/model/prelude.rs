//! The names that the model and the languages' readers use throughout.

pub(crate) use std::sync::Arc;

pub(crate) use perigord_engine::{Thread, Value, interop};

pub(crate) use super::callback::Callback;
pub(crate) use super::fields::{Field, store_fields};
pub(crate) use super::kind::{DynamicMembers, Kind, Member, More, Step, Subscript, Table, walk};
pub(crate) use super::lifetimes::{Finalizer, Persistent};
pub(crate) use super::links::{Lazy, Link, lazy};
pub(crate) use super::list::{List, ListHandle};
pub(crate) use super::object::Native;
pub(crate) use super::on_demand::{OnDemand, Prepared};
pub(crate) use super::overloads::{Candidate, Choice, Overloads};
pub(crate) use super::plan::{Argument, Piece, Plan, Source};
pub(crate) use super::pointer::Pointee;
pub(crate) use super::routine::{Call, CallHooks, Rest, Routine, Target};
pub(crate) use super::scalar::Scalar;
pub(crate) use super::scope::Scope;
pub(crate) use super::types::{
    ADAPTED, Cost, InPlace, NativeType, Sequence, Shape, Text, TextLoan, Ty,
};
pub(crate) use super::typescript::Scripted;
pub(crate) use super::values::mismatch;
pub(crate) use super::{handles, loans, stand_ins, temporaries, values};
pub(crate) use crate::basics::locked;
pub(crate) use crate::bindings::boundary::errors::{
    self, Outcome, quietly, range_error, refuse, type_error,
};
pub(crate) use crate::bindings::boundary::escapes::Subject;
pub(crate) use crate::bindings::boundary::stubs::{self, abi};
pub(crate) use crate::bindings::boundary::{blocks, calls, dispatch};
pub(crate) use crate::native::address::Address;
