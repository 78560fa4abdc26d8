"""The rows whose labels are likeliest to be wrong, listed to be judged like errors."""

from dataclasses import replace

from nadi_core.analysis.audit.suspects import audit
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.corpus import Corpus
from nadi_core.model.model import Model
from nadi_core.ui.server.visitors import Upload
from nadi_core.ui.tabs.workbench.panel import Panel
from nadi_core.ui.tabs.workbench.systems import System
from nadi_core.ui.tabs.workbench.tweet_list import TweetList


def suspect_list(listing: TweetList) -> TweetList:
    """Return the list of the audit's rows, in which the audit's answer stands for a system's."""
    request, upload = listing.request, listing.tweets.upload
    arguments = request.site.with_all_labels, listing.tweets.corpus, upload
    return replace(listing, system=request.result("job_audit", _audit, *arguments, of=upload))


def _audit(model: Model, corpus: Corpus, upload: Upload | None) -> System:
    found = audit(model, corpus)
    return System(Evaluation(corpus, found.scores), upload, audit=found)


def audit_view(suspects: TweetList) -> Panel:
    return Panel({"audit": suspects.system.audit})
