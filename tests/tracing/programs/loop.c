#include "work.h"

int main(int count, char **words) {
    printf("%d\n", repeat(count > 1 ? atoi(words[1]) : 1000));
}
