// Simplifies a terrain's mesh, orders it for a vertex cache, and encodes and decodes it.
#include <vector>

#include "input.h"
#include "meshoptimizer.h"

constexpr int SIDE = 160, ROUNDS = 80;

struct Vertex {
    float x, y, z;
};

static void round_trip(const std::vector<Vertex> &vertices, std::vector<unsigned> &indices) {
    std::vector<unsigned char> packed(meshopt_encodeIndexBufferBound(indices.size(), vertices.size()));
    size_t size = meshopt_encodeIndexBuffer(packed.data(), packed.size(), indices.data(), indices.size());
    REQUIRE(!meshopt_decodeIndexBuffer(indices.data(), indices.size(), 4, packed.data(), size));
    fold_bytes(indices.data(), 4 * indices.size());

    std::vector<Vertex> decoded(vertices.size());
    packed.resize(meshopt_encodeVertexBufferBound(vertices.size(), sizeof(Vertex)));
    size = meshopt_encodeVertexBuffer(packed.data(), packed.size(), vertices.data(), vertices.size(), sizeof(Vertex));
    REQUIRE(!meshopt_decodeVertexBuffer(decoded.data(), decoded.size(), sizeof(Vertex), packed.data(), size));
    fold_bytes(decoded.data(), sizeof(Vertex) * decoded.size());
}

int main() {
    std::vector<Vertex> vertices;
    std::vector<unsigned> indices;
    for (unsigned at = 0; at < SIDE * SIDE; at++) {
        unsigned x = at % SIDE, y = at / SIDE;
        vertices.push_back({float(x), float(y), x * y % 977 / 300.0f + below(100) / 200.0f});
        if (x && y) indices.insert(indices.end(), {at, at - 1, at - SIDE, at - 1, at - SIDE - 1, at - SIDE});
    }
    for (int round = 0; round < ROUNDS; round++) {
        std::vector<unsigned> fewer(indices.size());
        size_t target = indices.size() / (2 + round % 4) / 3 * 3;
        fewer.resize(meshopt_simplify(fewer.data(), indices.data(), indices.size(), &vertices[0].x,
                                      vertices.size(), sizeof(Vertex), target, 0.05f, 0, nullptr));
        meshopt_optimizeVertexCache(fewer.data(), fewer.data(), fewer.size(), vertices.size());
        round_trip(vertices, fewer);
    }
    print_checksum();
}
