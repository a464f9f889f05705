"""Policies, and calibrating one on human texts."""
