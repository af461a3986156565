// Simulates a pyramid of boxes that balls fall on.
#include <Box2D/Box2D.h>

#include "input.h"

constexpr int ROWS = 20, STEPS = 300, ROUNDS = 8;

static void add(b2World &world, b2BodyType type, const b2Shape &shape, float x, float y) {
    b2BodyDef body;
    body.type = type;
    body.position.Set(x, y);
    world.CreateBody(&body)->CreateFixture(&shape, 1);
}

int main() {
    b2PolygonShape ground, box;
    ground.SetAsBox(200, 1);
    box.SetAsBox(0.5f, 0.5f);
    b2CircleShape ball;
    ball.m_radius = 0.8f;
    for (int round = 0; round < ROUNDS; round++) {
        b2World world(b2Vec2(0, -10));
        add(world, b2_staticBody, ground, 0, -1);
        for (int row = 0; row < ROWS; row++)
            for (int column = row; column < ROWS; column++)
                add(world, b2_dynamicBody, box, 1.125f * column - 0.5625f * row, 0.5f + 1.1f * row);
        for (int i = 0; i < 30; i++) add(world, b2_dynamicBody, ball, below(200) / 10.0f, 25 + 2 * i);
        for (int step = 0; step < STEPS; step++) world.Step(1 / 60.0f, 8, 3);
        for (b2Body *body = world.GetBodyList(); body; body = body->GetNext())
            fold_bytes(&body->GetPosition(), sizeof(b2Vec2));
    }
    print_checksum();
}
