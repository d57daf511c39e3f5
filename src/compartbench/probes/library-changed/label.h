#pragma once

/* As long as a marker. */
#define LABEL "the label that was compiled here"
enum { LABEL_SIZE = sizeof LABEL - 1 };
