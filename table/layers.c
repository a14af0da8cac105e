/* Loading a table's layers: its file, the files that it extends, and its settings. */
#include "table/layers.h"

#include "base/error.h"
#include "base/text.h"
#include "table/setting.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILES = 16,
    MAX_TOTAL_BYTES = 2 << 20,
};

/* While the files load, the one that was named is first, and its last base is last. */
struct loader {
    struct layers *layers;
    struct stat files[MAX_FILES];
    size_t total_bytes;
    struct tct_error *error;
};

char *layer_path(const struct layer *layer, const char *path)
{
    char *joined;
    if (!layer->directory || !*path || *path == '/')
        return strdup(path);
    return asprintf(&joined, "%s/%s", layer->directory, path) < 0 ? NULL : joined;
}

/* A link counts as the file that it leads to. */
static char *directory_of(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        *strrchr(real, '/') = '\0';
    return real;
}

/* Returns the value of a top-level key, or NULL. */
static const yaml_node_t *find_value(const struct layer *layer, const char *name)
{
    const yaml_node_t *root = layer_node(layer, layer->root);
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++)
        if (word_matches(node_text(layer_node(layer, pair->key)), name))
            return layer_node(layer, pair->value);
    return NULL;
}

/* Before all else, since a later format's keys would otherwise be reported as mistakes. A variant may leave the
 * version to its base. */
static enum tct_status check_version(const struct layer *layer, struct tct_error *error)
{
    const yaml_node_t *root = layer_node(layer, layer->root);
    if (root->type != YAML_MAPPING_NODE)
        return FAIL_IN(error, layer, root, "this is not a cycle table, which starts \"tactus: %d\"", TABLE_VERSION);
    const yaml_node_t *value = find_value(layer, "tactus");
    if (!value && find_value(layer, EXTENDS_KEY))
        return TCT_OK;
    if (!value)
        return FAIL_IN(error, layer, root,
                       "\"tactus: %d\" is missing; a cycle table starts with it, or a variant with \"extends\"",
                       TABLE_VERSION);
    int64_t version;
    if (quantity_parse(QUANTITY_COUNT, node_text(value), &version, NULL) == TCT_OK && version == TABLE_VERSION)
        return TCT_OK;
    return FAIL_IN(error, layer, value, "the table's format is \"%s\", and Tactus %s reads format %d", node_text(value),
                   TCT_VERSION, TABLE_VERSION);
}

/* Takes `label` over, which may be NULL for want of memory. */
static struct layer *add_layer(struct layers *layers, enum layer_kind kind, char *label)
{
    if (!label)
        return NULL;
    struct layer *layer = &layers->each[layers->count++];
    layer->kind = kind;
    layer->label = label;
    layer->root = 1;
    return layer;
}

static enum tct_status load_file(struct loader *loader, struct layer *layer)
{
    size_t size;
    const enum tct_status status = document_load(layer->label, &layer->document, &size, loader->error);
    if (status != TCT_OK)
        return status;
    loader->total_bytes += size;
    layer->directory = directory_of(layer->label);
    return check_version(layer, loader->error);
}

/* The base's path as the user would write it, which is relative if the variant's is. */
static char *label_of_base(const struct layer *variant, const char *written)
{
    struct stat file;
    char *label;
    if (*written == '/' || lstat(variant->label, &file) != 0 || S_ISLNK(file.st_mode))
        return strdup(variant->base);
    const int length = (int)(basename(variant->label) - variant->label);
    return asprintf(&label, "%.*s%s", length, variant->label, written) < 0 ? NULL : label;
}

static enum tct_status refuse_loop(const struct loader *loader, size_t first, const yaml_node_t *node)
{
    const struct layers *layers = loader->layers;
    char chain[sizeof loader->error->message] = "";
    for (size_t i = first; i < layers->count; i++)
        text_join(chain, sizeof chain, i == first + 1 ? " extends " : ", which extends ", "%s", layers->each[i].label);
    return FAIL_IN(loader->error, &layers->each[layers->count - 2], node, "extends: this is a loop: %s", chain);
}

/* Of the newest layer, before it is opened. Only a plain file will do, since reading a pipe or a terminal would wait.
 */
static enum tct_status check_base(struct loader *loader, const yaml_node_t *node)
{
    const size_t index = loader->layers->count - 1;
    const struct layer *variant = &loader->layers->each[index - 1];
    const char *path = loader->layers->each[index].label;
    struct stat file;
    if (stat(path, &file) != 0 || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
        return FAIL_IN(loader->error, variant, node, "extends: cannot read %.200s: %s%s", path, strerrordesc_np(errno),
                       strchr(node_text(node), '\\') ? "; write / between directories" : "");
    if (!S_ISREG(file.st_mode))
        return FAIL_IN(loader->error, variant, node, "extends: %.200s is not a plain file", path);
    for (size_t i = 0; i < index; i++)
        if (loader->files[i].st_dev == file.st_dev && loader->files[i].st_ino == file.st_ino)
            return refuse_loop(loader, i, node);
    if (index == MAX_FILES)
        return FAIL_IN(loader->error, variant, node, "extends: the table has more files than the limit of %d",
                       MAX_FILES);
    if (loader->total_bytes + (size_t)file.st_size > MAX_TOTAL_BYTES)
        return FAIL_IN(loader->error, variant, node,
                       "extends: with %.200s the table's files are larger than the limit of %dMiB", path,
                       MAX_TOTAL_BYTES >> 20);
    loader->files[index] = file;
    return TCT_OK;
}

static enum tct_status load_base(struct loader *loader, struct layer *variant, const yaml_node_t *node)
{
    const char *written = node_text(node);
    if (!*written || node_is_null(node) || !text_is_printable(written))
        return FAIL_IN(loader->error, variant, node, "extends takes the path of one file, as in \"extends: arm.yaml\"");
    variant->base = layer_path(variant, written);
    struct layer *base = variant->base ? add_layer(loader->layers, LAYER_FILE, label_of_base(variant, written)) : NULL;
    if (!base)
        return FAIL_NO_MEMORY(loader->error);
    const enum tct_status status = check_base(loader, node);
    return status != TCT_OK ? status : load_file(loader, base);
}

static void reverse(struct layer *each, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        const struct layer first = each[i];
        each[i] = each[count - 1 - i];
        each[count - 1 - i] = first;
    }
}

static enum tct_status load_files(struct loader *loader, const char *path)
{
    struct layers *layers = loader->layers;
    struct layer *layer = add_layer(layers, LAYER_FILE, strdup(path));
    if (!layer)
        return FAIL_NO_MEMORY(loader->error);
    stat(path, &loader->files[0]); /* if this fails, so does the load, which says why */
    enum tct_status status = load_file(loader, layer);
    for (const yaml_node_t *node; status == TCT_OK && (node = find_value(layer, EXTENDS_KEY)); layer++)
        status = load_base(loader, layer, node);
    reverse(layers->each, layers->count);
    layers->file_count = layers->count;
    return status;
}

static enum tct_status load_setting(struct loader *loader, const struct section *root, const char *word)
{
    char label[200];
    text_format(label, sizeof label, "--set %s", word);
    struct layer *layer = add_layer(loader->layers, LAYER_SETTING, strdup(label));
    if (!layer)
        return FAIL_NO_MEMORY(loader->error);
    loader->total_bytes += strlen(word);
    if (loader->total_bytes > MAX_TOTAL_BYTES)
        return FAIL_AT(loader->error, label, NO_MARK, "with this the table is larger than the limit of %dMiB",
                       MAX_TOTAL_BYTES >> 20);
    layer->directory = getcwd(NULL, 0);
    return setting_parse(layer, root, word, loader->error);
}

enum tct_status layers_load(struct layers *layers, const struct section *root, const char *path,
                            const char *const *settings, size_t setting_count, struct tct_error *error)
{
    *layers = (struct layers){0};
    if (setting_count > TCT_MAX_SETTINGS)
        return FAIL(error, TCT_INVALID, "more settings than the limit of %d; put them in a table that extends %s",
                    TCT_MAX_SETTINGS, path);
    layers->each = calloc(MAX_FILES + 1 + setting_count, sizeof *layers->each); /* and the base that is one too many */
    if (!layers->each)
        return FAIL_NO_MEMORY(error);
    struct loader loader = {layers, .error = error};
    enum tct_status status = load_files(&loader, path);
    for (size_t i = 0; i < setting_count && status == TCT_OK; i++)
        status = load_setting(&loader, root, settings[i]);
    return status;
}

enum tct_status layers_parse(struct layers *layers, const char *label, const char *text, struct tct_error *error)
{
    *layers = (struct layers){calloc(1, sizeof *layers->each), .file_count = 1};
    struct layer *layer = layers->each ? add_layer(layers, LAYER_PRINTED, strdup(label)) : NULL;
    if (!layer)
        return FAIL_NO_MEMORY(error);
    const enum tct_status status = document_parse(label, text, &layer->document, error);
    if (status != TCT_OK)
        return status;
    if (!yaml_document_get_root_node(&layer->document))
        return FAIL(error, TCT_BAD_TABLE, "%s is empty", label);
    return check_version(layer, error);
}

void layers_free(struct layers *layers)
{
    for (size_t i = 0; i < layers->count; i++) {
        struct layer *layer = &layers->each[i];
        yaml_document_delete(&layer->document);
        free(layer->label);
        free(layer->directory);
        free(layer->base);
    }
    free(layers->each);
}
