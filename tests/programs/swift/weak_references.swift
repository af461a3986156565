final class Owner { var pet: Pet?; var greet: (() -> String)?; let name = "owner"; deinit { print("owner gone") } }
final class Pet { unowned let owner: Owner; weak var friend: Pet?; init(_ owner: Owner) { self.owner = owner }; deinit { print("pet gone") } }
struct Watch { weak var target: Owner? }
var owner: Owner? = Owner()
owner!.pet = Pet(owner!)
owner!.pet!.friend = owner!.pet
owner!.greet = { [weak held = owner] in held?.name ?? "nobody" }
let greet = owner!.greet!, watches = [Watch(target: owner), Watch()]
print(greet(), owner!.pet!.friend!.owner.name, watches.map { $0.target != nil })
owner = nil
print(greet(), watches.map { $0.target != nil })
