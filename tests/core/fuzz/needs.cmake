cornu_test_on_ranks(fuzz 2 ${target} *SeveralRanks*)
cornu_test_on_ranks(fuzz 3 ${target} *SeveralRanks*)
