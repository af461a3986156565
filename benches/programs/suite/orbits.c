// Floating point: bodies under gravity.
#include <math.h>
#include <stdio.h>

enum { BODIES = 24 };
typedef struct { double x, y, z, vx, vy, vz, mass; } Body;

static void advance(Body *bodies, double step) {
    for (int i = 0; i < BODIES; i++) {
        Body *a = &bodies[i];
        for (int j = i + 1; j < BODIES; j++) {
            Body *b = &bodies[j];
            double dx = a->x - b->x, dy = a->y - b->y, dz = a->z - b->z;
            double square = dx * dx + dy * dy + dz * dz + 0.01;
            double pull = step / (square * sqrt(square));
            a->vx -= dx * b->mass * pull, a->vy -= dy * b->mass * pull, a->vz -= dz * b->mass * pull;
            b->vx += dx * a->mass * pull, b->vy += dy * a->mass * pull, b->vz += dz * a->mass * pull;
        }
    }
    for (Body *it = bodies; it < bodies + BODIES; it++)
        it->x += step * it->vx, it->y += step * it->vy, it->z += step * it->vz;
}

int main(void) {
    Body bodies[BODIES];
    for (int i = 0; i < BODIES; i++) bodies[i] = (Body){i % 5, i % 7, i % 3, 0.1 * (i % 2), 0, -0.05, 1 + i % 4};
    for (int round = 0; round < 1000000; round++) advance(bodies, 1e-5);
    printf("%.9f %.9f\n", bodies[0].x, bodies[BODIES - 1].vz);
}
