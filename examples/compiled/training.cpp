#include <boule/workflow/train.hpp>

template boule::training boule::train<>(const task&, const catalogue&, const model_choice&, const fit_context&);
