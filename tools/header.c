/* Does what `tactus header` does, for a project that builds the library from source and so has no `tactus` command.
 * It takes only the arguments that cmake/TactusHeader.cmake gives, in that order:
 *   header TABLE -o FILE --depfile FILE [--prefix NAME] */
#include <stdlib.h>
#include <tactus/tactus.h>

int main(int argc, char **argv)
{
    if (argc != 7 && argc != 9) {
        fprintf(stderr, "%s is for the CMake function tactus_add_header\n", argv[0]);
        return 2;
    }
    struct tct_error error = {.message = "cannot write the header or its depfile"};
    struct tct_table *table = NULL;
    const struct tct_header_options options = {argc == 9 ? argv[8] : NULL, fopen(argv[6], "w"), argv[4]};
    FILE *out = fopen(options.target, "w");
    const bool is_written = out && options.depfile && tct_table_read(argv[2], &table, &error) == TCT_OK &&
                            tct_table_print_header(table, &options, out, &error) == TCT_OK;
    tct_table_free(table);
    if (is_written)
        return EXIT_SUCCESS;
    remove(options.target); /* or the next build would take it for up to date */
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
