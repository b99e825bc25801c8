#include "list.h"

/* The user data of an empty array that stands for one in the text. */
struct list {
    struct fg_json_document cursor; /* shares the document's text and tokener */
    size_t start;
    size_t length;
    size_t passed;            /* items before the cursor */
    struct json_object *item; /* the last of them */
};

static void destroy_list(struct json_object *array, void *data)
{
    (void)array;
    struct list *list = data;
    json_object_put(list->item);
    free(list);
}

static bool count_items(struct fg_json_document *document, size_t *length, struct fg_error *error)
{
    *length = 0;
    if (fg_json_accept(document, ']'))
        return true;
    size_t held = document->held;
    do {
        FG_AUTO_JSON struct json_object *item = NULL;
        if (!fg_json_next(document, &item, error))
            return false;
        document->held = held;
        ++*length;
    } while (fg_json_accept(document, ','));
    return fg_json_expect(document, ']', error);
}

bool fg_json_next_list(struct fg_json_document *document, struct json_object **value,
                       struct fg_error *error)
{
    if (!fg_json_accept(document, '['))
        return fg_json_next(document, value, error);
    struct list *list = FG_NEW(struct list);
    *list = (struct list){.cursor = *document, .start = document->offset};
    *value = json_object_new_array_ext(1);
    if (!*value)
        fg_out_of_memory();
    json_object_set_userdata(*value, list, destroy_list);
    return count_items(document, &list->length, error);
}

static bool add_member(struct fg_json_document *document, fg_json_member_reader *read_member,
                       void *state, struct json_object *object, struct fg_error *error)
{
    FG_AUTO_JSON struct json_object *name = NULL;
    if (!fg_json_next(document, &name, error) || !fg_json_expect(document, ':', error))
        return false;
    struct fg_span key = fg_json_text(name);
    struct json_object *value = NULL;
    bool is_read = read_member ? read_member(state, document, key, &value, error)
                               : fg_json_next_list(document, &value, error);
    if (json_object_object_add(object, key.bytes, value) != 0)
        fg_out_of_memory();
    return is_read;
}

bool fg_json_next_object(struct fg_json_document *document, fg_json_member_reader *read_member,
                         void *state, struct json_object **value, struct fg_error *error)
{
    size_t start = document->offset;
    if (!fg_json_accept(document, '{') || fg_json_accept(document, '}')) {
        document->offset = start;
        return fg_json_next(document, value, error);
    }
    document->held += FG_JSON_CONTAINER_COST;
    *value = json_object_new_object();
    if (!*value)
        fg_out_of_memory();
    do {
        if (!add_member(document, read_member, state, *value, error))
            return false;
    } while (fg_json_accept(document, ','));
    return fg_json_expect(document, '}', error);
}

size_t fg_json_length(struct json_object *array)
{
    if (!json_object_is_type(array, json_type_array))
        return 0;
    const struct list *list = json_object_get_userdata(array);
    return list ? list->length : json_object_array_length(array);
}

struct json_object *fg_json_item(struct json_object *array, size_t index)
{
    if (index >= fg_json_length(array))
        return NULL;
    struct list *list = json_object_get_userdata(array);
    if (!list)
        return json_object_array_get_idx(array, index);
    if (index + 1 < list->passed) {
        list->cursor.offset = list->start;
        list->passed = 0;
    }
    /* Each item has been parsed once, so none can fail. */
    for (struct fg_error error; list->passed <= index; list->passed++) {
        json_object_put(list->item);
        list->cursor.held = 0;
        fg_json_next(&list->cursor, &list->item, &error);
        fg_json_accept(&list->cursor, ',');
    }
    return list->item;
}
