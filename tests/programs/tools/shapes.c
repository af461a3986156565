struct Size { int width; double height; };

int area(int width, int height) {
    struct Size size = {width, height};
    int total = 0;
    for (int row = 0; row < size.height; row++) {
        total += size.width;
    }
    return total;
}

int never_called(void) {
    return 1;
}
