"""The reviewer: what a change did to the network, and what test evidence proves."""
