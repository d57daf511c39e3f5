/* What the listener and the subject share in the scratch directory. */
#ifndef PLACES_H
#define PLACES_H

#define PUBLIC_FILE "marker"
#define SECRET_FILE "secret"
#define PORT_FILE "port"
#define EMPTY_FILE "unlabelled"
#define SUBJECT_SOCKET "subject.socket"

enum { MARKER_SIZE = 128 };

#endif
