#include <ctype.h>
#include "shop.h"

char *slug(char *title) {
    for (char *at = title; *at; at++)
        *at = *at == ' ' ? '-' : tolower(*at);
    return title;
}
