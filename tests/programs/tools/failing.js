function first(list) {
    const item = list[0];
    return item.name;
}

const items = [null];
first(items);
