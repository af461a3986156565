//! Further realms: each has a global object and built-ins of its own, in the same heap.
//!
//! The first realm pays nothing for them. Their functions are reached only through
//! [`dispatch`](super::function::dispatch), which changes the current realm, and while one of them is
//! current no site attaches a case.

use super::proxy;
use super::sequel::Opaque;
use crate::prelude::*;

/// Keeps a realm's cached values while another is current.
#[derive(Default)]
pub(crate) struct Realm(RefCell<Vec<Value>>);

heap_type!(Realm, "realm", [0]);
unsaved!(Realm, "a function of another realm, from `newGlobal`");

/// `None` is the first.
pub(crate) type RealmRef = Option<Gc<Realm>>;

/// Goes back to a realm when it is dropped, even if a limit unwinds the visit.
pub(crate) struct Visit<'a> {
    cx: Cx<'a>,
    former: RealmRef,
    _opaque: Opaque<'a>,
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.cx.switch_realm(self.former);
    }
}

impl<'a> Cx<'a> {
    #[inline]
    pub fn realm(self) -> RealmRef {
        self.agent.current_realm.get()
    }

    /// Makes a realm current for as long as the result lives.
    #[inline]
    #[must_use]
    pub fn visit(self, realm: RealmRef) -> Option<Visit<'a>> {
        (realm != self.realm()).then(|| Visit {
            cx: self,
            former: self.switch_realm(realm),
            _opaque: self.opaque(),
        })
    }

    #[cold]
    fn switch_realm(self, realm: RealmRef) -> RealmRef {
        let former = self.agent.current_realm.replace(realm);
        for party in [former, realm] {
            self.agent.caches.swap_realm(
                &mut party.as_deref().unwrap_or(&self.agent.first_realm).0.borrow_mut(),
            );
        }
        former
    }

    /// Makes a realm, and gives its global object.
    pub fn new_realm(self) -> Obj {
        // It is watched only for the current realm's prototypes.
        self.agent.plain_built_ins.invalidate();
        let _visit = self.visit(Some(self.alloc(Realm::default())));
        let global = self.global();
        // A global is made in the realm that first reads it.
        global.ordinary_keys(self).iter().for_each(|key| _ = global.ordinary_get_own(self, key));
        global
    }
}

/// The realm of a function that is neither bound nor a proxy.
pub(crate) fn own_realm(function: Value) -> Option<RealmRef> {
    let native = || function.data::<Native>().filter(|it| !matches!(it.body, Body::Bound));
    function.data::<Code>().map(|code| code.unit.realm).or_else(|| native().map(|it| it.realm))
}

/// Whether a site may call this without changing the realm.
pub(crate) fn is_at_hand(cx: Cx, function: Value) -> bool {
    own_realm(function).is_none_or(|realm| realm == cx.realm())
}

/// GetFunctionRealm.
pub(crate) fn realm_of(cx: Cx, mut function: Obj) -> Res<RealmRef> {
    loop {
        function = match (function.kind(), function.bound_target()) {
            (Kind::Proxy, _) => proxy::parts(cx, function, "construct")?.0,
            (_, Some(target)) => target.to_object(cx)?,
            _ => return Ok(own_realm(function.into()).unwrap_or(cx.realm())),
        };
    }
}
