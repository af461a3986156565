import Glibc

var values: [Int32] = [5, -2, 9, 0, 3]
qsort(&values, values.count, 4) { $0!.load(as: Int32.self) - $1!.load(as: Int32.self) }
var text = [CChar](repeating: 0, count: 64)
_ = withVaList([42, 2.5]) { vsnprintf(&text, 64, "%d and %.2f", $0) }
print(values, String(cString: text), strlen("héllo"), pow(2.0, 0.5), div(17, 5).rem)
print(open("/no/such/file", O_RDONLY), errno == ENOENT)
atexit { print("at exit") }
exit(3)
