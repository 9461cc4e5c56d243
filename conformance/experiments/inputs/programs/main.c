#include <stdio.h>

int features(int);

int main(int argc, char **argv) { return printf("%s: %d\n", argv[0] ? "total" : "", features(argc)) < 0; }
