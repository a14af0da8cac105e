/* A user's program with a generated header: it prints the size of a channel's values. */
#include "walker.h"

int main(void)
{
    return printf("%zu\n", walker_motors_type_id()->size) < 0;
}
