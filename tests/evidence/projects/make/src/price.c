#include "shop.h"

int shipping(int cents) {
    return cents > 5000 ? 0 : 500;
}

int discount(int cents, int percent) {
    return cents - cents * percent / 100;
}
