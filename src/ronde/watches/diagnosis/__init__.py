"""Why a site broke: the lines of its log that matter, and a proposal where the cause is known."""
