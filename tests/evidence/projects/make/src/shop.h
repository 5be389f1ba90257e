int shipping(int cents);
int discount(int cents, int percent);
char *slug(char *title);
