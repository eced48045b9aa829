// The recording that a run keeps beside its export. The user has not named that file, so it must
// never cost them one of their own. FACT_KEPT_FOR_EXPORT marks such a recording. That fact holds
// the file's name, so that a copy which the user has named is not taken for one.
#pragma once

// The same name with .sear as its ending. Each result here is owned by the caller.
char *recording_path_beside(const char *export_path);
// The same, unless a file of the user's would be lost by that: then the export's whole name and
// .sear. NULL if the folder cannot be written to, as can be for a pipe or a link.
char *choose_recording_path(const char *export_path);
