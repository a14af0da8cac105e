/* Any bytes in a .msg file are refused with a reason, or are a type whose description loads and that has a header. */
#include "fuzz.h"

#include <string.h>
#include <sys/stat.h>

/* A package whose one message, Input, is a link to the input. */
static const char *make_package(const char *input)
{
    static char root[256], path[512];
    if (!*root) {
        snprintf(root, sizeof root, "%s/msg-XXXXXX", getenv("TACTUS_SHM_DIR") ? getenv("TACTUS_SHM_DIR") : "/tmp");
        REQUIRE(mkdtemp(root));
        for (const char *const *part = (const char *[]){"fuzz", "fuzz/msg", NULL}; *part; part++) {
            snprintf(path, sizeof path, "%s/%s", root, *part);
            REQUIRE(mkdir(path, 0700) == 0);
        }
        snprintf(path, sizeof path, "%s/fuzz/msg/Input.msg", root);
        REQUIRE(symlink(input, path) == 0);
    }
    return root;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *root = make_package(file_with(data, size));
    const struct tct_field_config fields[] = {{"input", "fuzz/Input"}, {"list", "std_msgs/ByteMultiArray"}};
    const struct tct_bound_config bound = {"*", 3};
    const struct tct_channel_config channel = {"c", TCT_CHANNEL_LATEST, .type = "outer", &bound, 1};
    const struct tct_table table = {.channels = &channel,
                                    .channel_count = 1,
                                    .types = &(struct tct_type_config){"outer", fields, 2},
                                    .type_count = 1,
                                    .msg_path = &root,
                                    .msg_path_count = 1};
    struct tct_type *type, *again;
    struct tct_error error;
    if (tct_type_resolve(&table, channel.type, &bound, 1, &type, &error) != TCT_OK) {
        REQUIRE(*error.message);
        return 0;
    }
    const char *description = tct_type_identify(type).description;
    REQUIRE(tct_type_load(description, &again, NULL) == TCT_OK);
    REQUIRE(strcmp(tct_type_identify(again).description, description) == 0);
    tct_type_free(again);
    tct_type_free(type);

    struct sink header;
    REQUIRE(tct_table_print_header(&table, NULL, sink_open(&header), &error) == TCT_OK || *error.message);
    fclose(header.stream);
    free(header.text);
    return 0;
}
