//! The typed steps that are made of a machine's few untyped ones.

/// Those steps, for [`Machine`](crate::Machine) and for its safe twin, over whichever `Value` and
/// `Scalar` are in scope. `$unbox` applies a primitive to a value that has just passed its guard.
#[doc(hidden)]
#[macro_export]
macro_rules! derived_steps {
    (@binaries $($(#[$doc:meta])* $name:ident<$bound:ident> $op:ident($a:ident, $b:ident) -> $out:ty;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name<T: $bound>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Reg<$out> {
            struct Pair { a: Operand, b: Operand }
            let pair = Pair { a: a.into(), b: b.into_reg(self).into() };
            self.binary(Binary::$op, T::TYPE, pair.$a, pair.$b).typed()
        }
    )*};
    (@unaries $($name:ident $(<$bound:ident>)? $op:ident($in:ty) -> $out:ty;)*) => {$(
        #[doc = concat!("Applies [`Unary::", stringify!($op), "`].")]
        #[inline(always)]
        fn $name $(<T: $bound>)? (&mut self, a: Reg<$in>) -> Reg<$out> {
            self.unary(Unary::$op, <$in as Scalar>::TYPE, a.into()).typed()
        }
    )*};
    (@checked $($(#[$doc:meta])* $name:ident $op:ident $test:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name<T: Integer>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Step<Reg<T>> {
            let (a, b) = (a.into(), b.into_reg(self).into());
            let overflows = self.binary(Binary::$test, T::TYPE, a, b).typed();
            self.guard_not(overflows, "overflow")?;
            Ok(self.binary(Binary::$op, T::TYPE, a, b).typed())
        }
    )*};
    (@unboxing $unbox:path, $($(#[$doc:meta])* $name:ident $test:ident $op:ident $reason:literal -> $out:ty;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name(&mut self, value: Reg<Value>) -> Step<Reg<$out>> {
            let fits = self.unary(Unary::$test, Type::Value, value.into()).typed();
            self.guard(fits, $reason)?;
            Ok($unbox(self, Unary::$op, Type::Value, value.into()).typed())
        }
    )*};
    ($unbox:path) => {
        $crate::derived_steps! { @binaries
            /// The sum. Integers wrap.
            add<Number> Add(a, b) -> T;
            /// The difference. Integers wrap.
            sub<Number> Subtract(a, b) -> T;
            /// The product. Integers wrap.
            mul<Number> Multiply(a, b) -> T;
            /// The quotient of two floats.
            div<Float> Divide(a, b) -> T;
            /// Applies [`Binary::Min`].
            min<Number> Min(a, b) -> T;
            /// Applies [`Binary::Max`].
            max<Number> Max(a, b) -> T;
            /// Bitwise and, of integers or truth values.
            and<Scalar> And(a, b) -> T;
            /// Bitwise or, of integers or truth values.
            or<Scalar> Or(a, b) -> T;
            /// Bitwise exclusive or, of integers or truth values.
            xor<Scalar> Xor(a, b) -> T;
            /// Applies [`Binary::ShiftLeft`].
            shl<Integer> ShiftLeft(a, b) -> T;
            /// Applies [`Binary::ShiftRight`].
            shr<Integer> ShiftRight(a, b) -> T;
            /// Applies [`Binary::ShiftRightUnsigned`].
            shr_unsigned<Integer> ShiftRightUnsigned(a, b) -> T;
            /// `a == b`. Values are compared by their bits.
            eq<Scalar> Equal(a, b) -> bool;
            /// `a != b`. Values are compared by their bits.
            ne<Scalar> NotEqual(a, b) -> bool;
            /// `a < b`.
            lt<Number> Less(a, b) -> bool;
            /// `a <= b`.
            le<Number> LessEqual(a, b) -> bool;
            /// `a > b`.
            gt<Number> Less(b, a) -> bool;
            /// `a >= b`.
            ge<Number> LessEqual(b, a) -> bool;
            /// `a < b`, unsigned.
            lt_unsigned<Integer> LessUnsigned(a, b) -> bool;
            /// `a <= b`, unsigned.
            le_unsigned<Integer> LessEqualUnsigned(a, b) -> bool;
        }

        $crate::derived_steps! { @unaries
            negate<Float> Negate(T) -> T;
            abs<Float> Abs(T) -> T;
            sqrt<Float> Sqrt(T) -> T;
            floor<Float> Floor(T) -> T;
            ceil<Float> Ceil(T) -> T;
            trunc<Float> Trunc(T) -> T;
            wrap Wrap(i64) -> i32;
            extend Extend(i32) -> i64;
            extend_unsigned ExtendUnsigned(i32) -> i64;
            to_f32<Number> ToF32(T) -> f32;
            to_f64<Number> ToF64(T) -> f64;
            to_i32<Float> ToI32(T) -> i32;
            to_i64<Float> ToI64(T) -> i64;
            is_int IsInt(Value) -> bool;
            is_number IsNumber(Value) -> bool;
            is_bool IsBool(Value) -> bool;
            is_cell IsCell(Value) -> bool;
            box_int BoxInt(i32) -> Value;
            box_double BoxDouble(f64) -> Value;
            box_number BoxNumber(f64) -> Value;
            box_bool BoxBool(bool) -> Value;
        }

        $crate::derived_steps! { @checked
            /// The sum, guarded against overflow.
            checked_add Add AddOverflows;
            /// The difference, guarded against overflow.
            checked_sub Subtract SubtractOverflows;
            /// The product, guarded against overflow.
            checked_mul Multiply MultiplyOverflows;
        }

        $crate::derived_steps! { @unboxing $unbox,
            /// Guards that the value is in the 32-bit integer form.
            guard_int IsInt UnboxInt "not an int" -> i32;
            /// Guards that the value is a number of either form.
            guard_number IsNumber UnboxNumber "not a number" -> f64;
            /// Guards that the value is a whole number of magnitude at most 2^53, other than -0.
            guard_int53 IsInt53 UnboxInt53 "not a whole number" -> i64;
            /// Guards that the value is true or false.
            guard_bool IsBool UnboxBool "not a boolean" -> bool;
        }

        /// Logical negation.
        #[inline(always)]
        fn not(&mut self, condition: Reg<bool>) -> Reg<bool> {
            self.eq(condition, false)
        }

        /// `a` if the condition holds, else `b`, without a branch.
        #[inline(always)]
        fn select<T: Scalar>(
            &mut self,
            condition: Reg<bool>,
            a: impl IntoReg<T>,
            b: impl IntoReg<T>,
        ) -> Reg<T> {
            let (a, b) = (a.into_reg(self), b.into_reg(self));
            self.choose(condition, a.into(), b.into()).typed()
        }

        /// Applies [`Division::Quotient`].
        #[inline(always)]
        fn quotient<T: Integer>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Step<Reg<T>> {
            let b = b.into_reg(self);
            Ok(self.division(Division::Quotient, T::TYPE, a.into(), b.into())?.typed())
        }

        /// Applies [`Division::Remainder`].
        #[inline(always)]
        fn remainder<T: Integer>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Step<Reg<T>> {
            let b = b.into_reg(self);
            Ok(self.division(Division::Remainder, T::TYPE, a.into(), b.into())?.typed())
        }

        /// Guards that the condition does not hold.
        #[inline(always)]
        fn guard_not(&mut self, condition: Reg<bool>, reason: &'static str) -> Step<()> {
            let opposite = self.not(condition);
            self.guard(opposite, reason)
        }

        /// Guards that `a == b`. After a guard against a constant, the compiler uses the constant.
        #[inline(always)]
        fn guard_eq<T: Scalar>(
            &mut self,
            a: Reg<T>,
            b: impl IntoReg<T>,
            reason: &'static str,
        ) -> Step<()> {
            let equal = self.eq(a, b);
            self.guard(equal, reason)
        }
    };
}
