infix operator **: MultiplicationPrecedence
func ** (base: Int, exponent: Int) -> Int { exponent == 0 ? 1 : base * base ** (exponent - 1) }
@dynamicMemberLookup struct Matrix: AdditiveArithmetic {
    var cells = [0, 0, 0, 0]
    static let zero = Matrix()
    subscript(row: Int, column: Int) -> Int { get { cells[row * 2 + column] } set { cells[row * 2 + column] = newValue } }
    subscript(dynamicMember name: String) -> Int { name.count }
    static func + (a: Matrix, b: Matrix) -> Matrix { Matrix(cells: zip(a.cells, b.cells).map(+)) }
    static func - (a: Matrix, b: Matrix) -> Matrix { Matrix(cells: zip(a.cells, b.cells).map(-)) }
    func callAsFunction(_ x: Int) -> Int { self[0, 0] * x + self[1, 1] }
}
var matrix = Matrix(cells: [1, 2, 3, 4])
matrix[1, 1] += 2 ** 5
matrix += matrix
print(matrix, matrix(10), matrix.anything)
