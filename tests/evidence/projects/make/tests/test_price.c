#include <stdio.h>
#include "check.h"

static void test_orders(void) {
    int cents, fee;
    FILE *orders = fopen("tests/data/orders.txt", "r");
    CHECK(orders);
    while (fscanf(orders, "%d %d", &cents, &fee) == 2)
        CHECK(shipping(cents) == fee);
    fclose(orders);
}

int main(void) {
    test_orders();
    CHECK(shipping(1000) == 500);
    CHECK(discount(1000, 10) == 900);
    return 0;
}
