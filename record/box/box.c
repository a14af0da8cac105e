/* Making the black box, and giving out its ids and tracks. */
#include "record/box/box.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

static_assert((int)TCT_MAX_CYCLES <= (int)ENTRY_TRACKS, "each cycle has a track");

size_t box_small_bytes(size_t ring_bytes)
{
    return ring_bytes / 256;
}

size_t box_largest_bytes(size_t ring_bytes)
{
    return ring_bytes / 8 < ENTRY_MOST_BYTES ? ring_bytes / 8 : ENTRY_MOST_BYTES;
}

bool box_choice_has(const struct box_choice *choice, const char *channel, size_t size, bool has_type)
{
    for (size_t i = 0; i < choice->name_count; i++)
        if (strcmp(choice->names[i], channel) == 0)
            return size <= box_largest_bytes(choice->ring_bytes);
    return choice->name_count == 0 && has_type && size <= box_small_bytes(choice->ring_bytes);
}

static size_t region_size(struct box_choice choice)
{
    return hal_page_round(sizeof(struct box) + choice.name_count * (sizeof(char *) + TCT_NAME_SIZE));
}

size_t box_footprint(struct box_choice choice)
{
    return region_size(choice) + hal_page_round(box_locked_size(box_shape_for(choice.ring_bytes, 0)));
}

static void keep_names(struct box *box)
{
    const char **names = (const char **)(box + 1);
    char *text = (char *)(names + box->choice.name_count);
    for (size_t i = 0; i < box->choice.name_count; i++, text += TCT_NAME_SIZE) {
        text_copy(text, TCT_NAME_SIZE, box->choice.names[i]);
        names[i] = text;
    }
    box->choice.names = names;
}

int box_create(struct box_memory *memory, struct box_choice choice, bool is_virtual, struct box **box)
{
    struct hal_region region;
    const int failure = hal_region_map(&region, region_size(choice));
    if (failure) {
        box_memory_close(memory);
        return failure;
    }
    struct box *made = *box = region.base;
    made->lanes.memory = *memory;
    made->region = region;
    made->choice = choice;
    made->largest_bytes = box_largest_bytes(choice.ring_bytes);
    made->has_one_lane = is_virtual;
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    made->ids = json_object();
    keep_names(made);
    lanes_init(&made->lanes);
    return made->ids ? 0 : ENOMEM;
}

void box_destroy(struct box *box)
{
    if (!box)
        return;
    json_decref(box->ids);
    box_memory_close(&box->lanes.memory);
    hal_region_unmap(box->region);
}

static uint16_t append(struct box *box, const char *line)
{
    const struct box_memory *memory = &box->lanes.memory;
    const size_t id = json_object_size(box->ids);
    const size_t used = atomic_load(&box_head(memory)->definitions_bytes);
    const size_t size = strlen(line) + 1;
    char *end = box_definitions(memory) + used;
    if (id == MOST_DEFINITIONS || used > memory->shape.definitions_room ||
        size > memory->shape.definitions_room - used || box_memory_reserve(memory, end, size) != 0 ||
        json_object_set_new(box->ids, line, json_integer((json_int_t)id)) != 0)
        return 0;
    *(char *)mempcpy(end, line, size - 1) = '\n';
    atomic_store(&box_head(memory)->definitions_bytes, used + size);
    return (uint16_t)id;
}

uint16_t box_define(struct box *box, const struct box_definition *definition)
{
    char *line = box ? definition_print(definition) : NULL;
    if (!line)
        return 0;
    pthread_mutex_lock(&box->lock);
    const json_t *known = json_object_get(box->ids, line);
    const uint16_t id = known ? (uint16_t)json_integer_value(known) : append(box, line);
    pthread_mutex_unlock(&box->lock);
    free(line);
    return id;
}

uint8_t box_take_track(struct box *box)
{
    pthread_mutex_lock(&box->lock);
    uint8_t track = 0;
    while (track < ENTRY_TRACKS - 1 && box->is_track_taken[track])
        track++;
    box->is_track_taken[track] = true;
    pthread_mutex_unlock(&box->lock);
    return track;
}

void box_give_back_track(struct box *box, uint8_t track)
{
    pthread_mutex_lock(&box->lock);
    box->is_track_taken[track] = false;
    pthread_mutex_unlock(&box->lock);
}

void box_put_bytes(struct box *box, struct entry head, const void *bytes, size_t size)
{
    if (size <= box->largest_bytes)
        box_put(box, (struct entry_parts){head, NULL, bytes, size});
}
