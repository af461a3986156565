struct Stepper {
    int stride = 3;
    Stepper();
    virtual int step(int state);
};

Stepper::Stepper() {}
int Stepper::step(int state) { return (state + 3) & 0xFFFFF; }

int drive(int (*step)(int), int count) {
    int state = 0;
    while (count--) state = step(state);
    return state;
}

int (*ownStep())(int) {
    return [](int state) { return (state + 3) & 0xFFFFF; };
}
