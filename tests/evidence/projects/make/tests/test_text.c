#include <string.h>
#include "check.h"

int main(void) {
    char title[] = "Red Hat", empty[] = "";
    CHECK(strcmp(slug(title), "red-hat") == 0);
    CHECK(strcmp(slug(empty), "") == 0);
    return 0;
}
