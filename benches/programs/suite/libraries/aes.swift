// Encrypts a text with AES-256 in CBC mode, as Base64, and gets it back.
let rounds = 260

let text = (0..<2000).map { "line \($0 * 7919 % 1000)" }.joined(separator: "\n")
let password = "0123456789abcdefghijklmnopqrstuv"
var checksum = 0
for round in 0..<rounds {
    let vector = String(1_000_000_000_000_000 + round)
    let secret = AES256CBC.encryptString(text, password: password, iv: vector)!
    precondition(AES256CBC.decryptString(secret, password: password, iv: vector) == text)
    checksum = secret.utf8.reduce(checksum) { $0 &* 31 &+ Int($1) }
}
print(checksum)
