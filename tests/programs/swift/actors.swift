actor Account {
    private(set) var balance = 0
    nonisolated let name: String
    init(_ name: String) { self.name = name }
    func deposit(_ amount: Int) { balance += amount }
    func pay(_ amount: Int, to other: Account) async { balance -= amount; await other.deposit(amount) }
}
@MainActor func show(_ account: Account) async { print(account.name, await account.balance) }
let (a, b) = (Account("a"), Account("b"))
let tasks = (1...40).map { amount in Task.detached { await amount % 3 == 0 ? a.pay(amount, to: b) : b.pay(amount, to: a) } }
for task in tasks { await task.value }
await show(a)
await show(b)
