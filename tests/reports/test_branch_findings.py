from made_up_branches import made_up_branches

from bfexplorer.reports.branch_findings import branch_groups


def test_a_branch_s_groups_give_its_arrangements_in_order():
    result = made_up_branches(14, 40, outgroup=1 << 5, undecidable=[2])
    for number, finding in enumerate(result.survey.branches, start=1):
        a, b, c = (
            sum(1 << result.names.taxa.index(t) for t in each) for each in branch_groups(result, number)
        )
        assert [a | b, a | c, b | c] == [sum(pair) for pair in result.names.joined(finding)]
