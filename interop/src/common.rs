//! The messages that a receiver answers in the safe API as well as in this one.

/// Their methods, over whichever `Gc`, `Thread` and `Value` are in scope.
#[doc(hidden)]
#[macro_export]
macro_rules! common_messages {
    () => {
        /// Which groups of messages it answers.
        fn traits(this: Gc<Self>, thread: &Thread) -> Traits {
            Traits::empty()
        }

        /// Text for a person to read.
        fn display(this: Gc<Self>, thread: &Thread) -> Result<String> {
            Ok(format!("[{}]", Self::type_name(this, thread)))
        }

        /// The names of its members.
        fn members(this: Gc<Self>, thread: &Thread) -> Result<Vec<String>> {
            Ok(Vec::new())
        }

        /// Whether it has this member, listed or not.
        fn has_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<bool> {
            Ok(Self::members(this, thread)?.iter().any(|member| member == name))
        }

        /// Reads a member. A method comes bound to `this`.
        fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<Value> {
            Err(unknown_member(thread, this.into(), name))
        }

        /// Changes or adds a member.
        fn write_member(this: Gc<Self>, thread: &Thread, name: &str, value: Value) -> Result<()> {
            Err(unsupported(thread, this.into(), &format!("have its member `{name}` set")))
        }

        /// Removes a member, and says whether there was one.
        fn remove_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<bool> {
            Err(unsupported(thread, this.into(), &format!("have its member `{name}` removed")))
        }

        /// Calls a method.
        fn invoke_member(
            this: Gc<Self>,
            thread: &Thread,
            name: &str,
            args: &[Value],
        ) -> Result<Value> {
            execute(thread, Self::read_member(this, thread, name)?, args)
        }

        /// Calls it.
        fn execute(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Result<Value> {
            Err(unsupported(thread, this.into(), "be called"))
        }

        /// Makes an instance of it.
        fn instantiate(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Result<Value> {
            Err(unsupported(thread, this.into(), "be instantiated"))
        }

        /// How many elements it has.
        fn size(this: Gc<Self>, thread: &Thread) -> Result<u64> {
            Err(unsupported(thread, this.into(), "be used as an array"))
        }

        /// Reads an element.
        fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Result<Value> {
            Err(unsupported(thread, this.into(), "be indexed"))
        }

        /// Changes or adds an element.
        fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Result<()> {
            Err(unsupported(thread, this.into(), "have an element set"))
        }

        /// Removes an element, and says whether there was one.
        fn remove_element(this: Gc<Self>, thread: &Thread, index: u64) -> Result<bool> {
            Err(unsupported(thread, this.into(), "have an element removed"))
        }

        /// Releases what it owns now, instead of when it is collected.
        fn dispose(this: Gc<Self>, thread: &Thread) -> Result<()> {
            Err(unsupported(thread, this.into(), "be disposed of"))
        }

        /// The error that it describes, if it is an exception.
        fn exception(this: Gc<Self>, thread: &Thread) -> Option<ExceptionInfo> {
            None
        }

        /// A tree that answers `message` with this many arguments just as the methods above do, for the
        /// compiler to inline. It is asked for when a site first meets such a receiver, and asking must
        /// do nothing that a guest can see.
        fn adapter(
            this: Gc<Self>,
            thread: &Thread,
            message: &Message,
            args: &[Value],
        ) -> Option<Adapter> {
            None
        }
    };
}
