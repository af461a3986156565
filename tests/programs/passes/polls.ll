; schedule removes Safepoint from f
; The inner loop walks through memory. The outer could go on for ever, and keeps its safepoint.
@text = global [2 x i8] c"a\00"

define i64 @f(ptr %p) {
entry:
  br label %again
again:
  %n = phi i64 [1, %entry], [%m, %next]
  br label %walk
walk:
  %i = phi i64 [0, %again], [%j, %walk]
  %at = getelementptr i8, ptr %p, i64 %i
  %byte = load i8, ptr %at
  %j = add i64 %i, 1
  %ends = icmp eq i8 %byte, 0
  br i1 %ends, label %next, label %walk
next:
  %m = mul i64 %n, %j
  %done = icmp eq i64 %m, 64
  br i1 %done, label %out, label %again
out:
  ret i64 %n
}

define i32 @main() {
  call i64 @f(ptr @text)
  ret i32 0
}
