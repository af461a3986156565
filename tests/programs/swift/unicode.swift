let family = "👨‍👩‍👧 café 🇫🇷 größe"
print(family.count, family.unicodeScalars.count, family.utf16.count, family.utf8.count)
print("cafe\u{301}" == "café", family.uppercased(), family.map(\.isLetter))
print(String(decoding: [0x50, 0xC3, 0xA9, 0xFF], as: UTF8.self), Array(family.utf16.prefix(4)))
func größe(_ 値: Int) -> Int { 値 * 2 }
print(größe(21))
