from nadi_core.members.one_vs_rest import OneVsRestMember as OneVsRestMember
