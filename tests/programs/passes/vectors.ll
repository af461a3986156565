; vectors removes Load from f
; A tree loads and stores a vector in halves.
@numbers = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]

define void @f(ptr %p) {
  %a = load <4 x i32>, ptr %p, align 4
  %b = add <4 x i32> %a, %a
  store <4 x i32> %b, ptr %p, align 4
  ret void
}

define i32 @main() {
  call void @f(ptr @numbers)
  call void @f(ptr @numbers)
  call void @f(ptr @numbers)
  call void @f(ptr @numbers)
  call void @f(ptr @numbers)
  ret i32 0
}
