/* Text, attributes and lengths in XML. */
#ifndef FG_RENDER_SVG_XML_H
#define FG_RENDER_SVG_XML_H

#include "fg/base/buffer.h"

/* Adds any bytes as XML text, fit for an element or a double-quoted attribute. Invalid UTF-8,
 * controls, and what else XML forbids become U+FFFD. */
void fg_xml_add_text(struct fg_buffer *buffer, struct fg_span text);

/* Adds the same characters, with no entities. */
void fg_add_legible(struct fg_buffer *buffer, struct fg_span text);

/* Adds a space and name="value". */
void fg_xml_add_attribute(struct fg_buffer *buffer, const char *name, const char *value);

/* Adds a length, which is not negative, with at most two decimals. */
void fg_xml_add_length(struct fg_buffer *buffer, double pixels);

#endif
