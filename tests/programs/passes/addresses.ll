; select removes ShiftLeft from f
; An access can scale an index by 4, but not by 32.
@numbers = global [16 x i32] zeroinitializer

define i8 @f(ptr %p, i64 %i) {
  %near = getelementptr i32, ptr %p, i64 %i
  %far = getelementptr [8 x i32], ptr %p, i64 %i
  %a = load i8, ptr %near
  %b = load i8, ptr %far
  %sum = add i8 %a, %b
  ret i8 %sum
}

define i32 @main() {
  call i8 @f(ptr @numbers, i64 1)
  call i8 @f(ptr @numbers, i64 1)
  call i8 @f(ptr @numbers, i64 1)
  call i8 @f(ptr @numbers, i64 1)
  call i8 @f(ptr @numbers, i64 1)
  ret i32 0
}
