/* A word such as "cycles.servo.rate=2kHz" as a layer. */
#ifndef TABLE_SETTING_H
#define TABLE_SETTING_H

#include "table/layers.h"

/* Gives a layer that has its label the document that the word stands for. */
enum tct_status setting_parse(struct layer *layer, const struct section *root, const char *word,
                              struct tct_error *error);

/* Whether the node is a step on the way to a setting's value. An item that is only such a step is never added, so that
 * a slip in its name is refused. */
static inline bool setting_passes_through(const struct layer *layer, const yaml_node_t *node)
{
    return layer->kind == LAYER_SETTING && node - layer->document.nodes.start >= layer->value_nodes;
}

#endif
