import Foundation

struct Order: Codable, Equatable {
    enum State: Codable, Equatable { case open, shipped(days: Int) }
    enum CodingKeys: String, CodingKey { case id = "order_id", prices, note, states }
    var id: Int, prices: [String: Double], note: String?, states: [State]
}
let order = Order(id: 7, prices: ["nut": 1.5, "truffle": 900], note: nil, states: [.open, .shipped(days: 2)])
let encoder = JSONEncoder()
encoder.outputFormatting = .sortedKeys
let data = try encoder.encode(order)
print(String(decoding: data, as: UTF8.self), try JSONDecoder().decode(Order.self, from: data) == order)
do { _ = try JSONDecoder().decode(Order.self, from: Data("{}".utf8)) } catch DecodingError.keyNotFound(let key, _) { print(key.stringValue) }
