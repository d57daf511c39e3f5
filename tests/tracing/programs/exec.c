#include "again.h"

int main(int count, char **words) {
    repeat(100);
    if (count == 1)
        run_again(words[0], "second");
    puts(words[1]);
}
