/* Does what `tactus header` does, for a project that builds the library from source and so has no `tactus` command.
 * It takes only the arguments that cmake/TactusHeader.cmake gives, in that order:
 *   header TABLE -o FILE --depfile FILE [--prefix NAME] [--set KEY=VALUE]... */
#include <stdlib.h>
#include <string.h>
#include <tactus/tactus.h>

int main(int argc, char **argv)
{
    if (argc < 7 || argc % 2 == 0) {
        fprintf(stderr, "%s is for the CMake function tactus_add_header\n", argv[0]);
        return 2;
    }
    struct tct_header_options options = {.depfile = fopen(argv[6], "w"), argv[4]};
    const char *settings[TCT_MAX_SETTINGS + 1]; /* and one too many, which the library refuses */
    size_t count = 0;
    for (int i = 7; i < argc && count <= TCT_MAX_SETTINGS; i += 2) {
        if (strcmp(argv[i], "--prefix") == 0)
            options.prefix = argv[i + 1];
        else
            settings[count++] = argv[i + 1];
    }
    struct tct_error error = {.message = "cannot write the header or its depfile"};
    struct tct_table *table = NULL;
    FILE *out = fopen(options.target, "w");
    const bool is_written = out && options.depfile &&
                            tct_table_read_with(argv[2], settings, count, &table, &error) == TCT_OK &&
                            tct_table_print_header(table, &options, out, &error) == TCT_OK;
    tct_table_free(table);
    if (is_written)
        return EXIT_SUCCESS;
    remove(options.target); /* or the next build would take it for up to date */
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
